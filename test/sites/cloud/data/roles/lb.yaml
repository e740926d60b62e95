---
profiles: [profile::identity]
