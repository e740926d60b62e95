profile::base::time_service: chronyd
