---
profiles: [profile::base]

region: "%{trusted.extensions.pp_datacenter}"
api: "api.%{trusted.extensions.pp_datacenter}.example.com"
keystone_url: "https://%{lookup('api')}:5000"
bus: "rabbit://openstack:made-up@%{lookup('api')}:5672/"
sql: "mysql+pymysql://openstack:made-up@%{lookup('api')}"
service_password: made-up-too

ntp::servers: ["ntp1.%{lookup('region')}.example.com", "ntp2.%{lookup('region')}.example.com"]

keystone::db::database_connection: "%{lookup('sql')}/keystone"
keystone::default_transport_url: "%{alias('bus')}"
keystone::public_endpoint: "%{alias('keystone_url')}"
keystone::bootstrap::password: "%{alias('service_password')}"
keystone::bootstrap::public_url: "%{alias('keystone_url')}"
keystone::bootstrap::region: "%{alias('region')}"

glance::api::db::database_connection: "%{lookup('sql')}/glance"
glance::api::authtoken::password: "%{alias('service_password')}"
glance::api::authtoken::auth_url: "%{alias('keystone_url')}"
glance::api::enabled_backends: ["local:file"]
glance::api::default_backend: local

nova::default_transport_url: "%{alias('bus')}"
nova::placement::password: "%{alias('service_password')}"
nova::placement::auth_url: "%{alias('keystone_url')}"
nova::network::neutron::password: "%{alias('service_password')}"
nova::compute::vncproxy_host: "%{alias('api')}"

neutron::default_transport_url: "%{alias('bus')}"
neutron::agents::metadata::shared_secret: "%{alias('service_password')}"
neutron::agents::ml2::ovs::tunnel_types: [vxlan]
neutron::agents::ml2::ovs::local_ip: "%{facts.networking.interfaces.eth1.ip}"
vswitch::ovs::package_name: openvswitch-switch
vswitch::ovs::service_name: openvswitch-switch

cinder::default_transport_url: "%{alias('bus')}"
cinder::db::database_connection: "%{lookup('sql')}/cinder"

heat::default_transport_url: "%{alias('bus')}"
heat::db::database_connection: "%{lookup('sql')}/heat"
heat::keystone::authtoken::password: "%{alias('service_password')}"
heat::trustee::password: "%{alias('service_password')}"
heat::engine::auth_encryption_key: made-up-made-up-made-up-made-up-
