---
profiles: [profile::storage]
