servers: [17.10, 18.4]
suite: partitions.yml
each: {partitions: [10, 100, 1000]}
measure: planning
rounds: 8
