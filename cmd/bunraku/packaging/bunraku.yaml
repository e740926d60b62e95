# Any flag of any command can be set here; `bunraku COMMAND --help` lists them.
# A name at the top level holds for every command, and one in a section for that command.

# The store, the CA and the operator's credentials.
#data: /var/lib/bunraku

server:
  # Where r10k or g10k puts the environments, and the modules that all of them share.
  #environmentpath: /etc/puppetlabs/code/environments
  #basemodulepath: /etc/puppetlabs/code/modules

  # The name in the server's certificate, and any others by which agents reach it.
  #certname: puppet.example.com
  #dns-alt-names: [puppet]

  #listen: ":8140"
  #bus-listen: ":4222"

  # Keep the key apart from the data, and keep a copy: backups are useless without it.
  #store-key: /etc/bunraku/store.key

  # Requests wait for `bunraku ca sign`, unless a list or a policy program signs them.
  #autosign: /etc/bunraku/autosign.conf

  # An external node classifier, such as Foreman's.
  #external-nodes: /etc/puppetlabs/puppet/node.rb

  # PuppetDB's API on its usual port, and who may read it.
  #puppetdb-listen: ":8081"
  #grant: [puppetboard.example.com=read]

  # History is kept for ever unless this is set.
  #retention: 90d

  #datacenter: default

agent:
  # Without this, the host's puppet.conf names the server.
  #server: puppet.example.com
