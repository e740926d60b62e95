# All nodes share one host, so each has a folder for a root.
$root = "/srv/${trusted['certname']}"

include profile::base, "profile::${trusted['extensions']['pp_role']}"
