banner: Managed from %{trusted.extensions.pp_datacenter}
