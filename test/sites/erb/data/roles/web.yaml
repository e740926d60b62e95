profiles: [profile::mirror]
profile::metrics::sites: [shop, blog, api]
