---
profiles: [profile::orchestration]
