---
profiles: [profile::network]
