---
profiles: [profile::compute]
