# Node groups give each node its classes.
File { owner => 'root', group => 'root', mode => '0644' }
