profiles: [profile::mirror, profile::names]
