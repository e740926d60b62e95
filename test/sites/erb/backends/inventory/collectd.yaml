timeout: 3
read_threads: 8
