profiles: [profile::names]
