profile::base::greeting: first release
profile::base::limits: {timeout: 30, connections: 100, backlog: 5}
