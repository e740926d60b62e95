---
profiles: [profile::images]
