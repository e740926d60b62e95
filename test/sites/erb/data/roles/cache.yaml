profiles: [profile::queue]
