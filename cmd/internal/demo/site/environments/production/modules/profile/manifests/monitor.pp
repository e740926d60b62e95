class profile::monitor {
  Profile::Check <<| |>>
}
