# Ships the GC lines of the container that a pod names in its annotation gcstream/container, or all
# of its output if the pod also has the annotation gcstream/lines: all.
# The Helm chart's DaemonSet runs this file. For the JVM's flags, see docs/deploying.md.
filebeat.autodiscover:
  providers:
    - type: kubernetes
      node: '${NODE_NAME}'
      # Owners' names are not used, and would need rights to ReplicaSets and Jobs.
      add_resource_metadata: {deployment: false, cronjob: false}
      templates:
        - condition:
            and:
              - &annotated {has_fields: [kubernetes.annotations.gcstream/container]}
              - &all_lines {equals: {kubernetes.annotations.gcstream/lines: all}}
          config:
            - &container
              type: filestream
              # Not the container's id: after a restart, the last run's file would be sent again.
              id: 'gcstream-${data.kubernetes.pod.uid}-${data.kubernetes.container.name}'
              # /var/log/containers has no links to the rotated files.
              paths:
                - '/var/log/pods/${data.kubernetes.namespace}_${data.kubernetes.pod.name}_${data.kubernetes.pod.uid}/${data.kubernetes.container.name}/*.log*'
              # For the pod's other containers, this fits no file.
              prospector.scanner.include_files: ['/${data.kubernetes.annotations.gcstream/container}/\d+\.log']
              prospector.scanner.exclude_files: ['\.gz$', '\.tmp$']
              parsers:
                - container: ~
              # Read a deleted pod's file to its end: a log cut inside a pause looks like a hang.
              close.on_state_change.removed: false
              prospector.scanner.fingerprint.enabled: true
              # The runtime's time in nanoseconds tells files apart, so none waits for 1,024 bytes.
              prospector.scanner.fingerprint.length: 64
              file_identity.fingerprint: ~
              backoff: {init: 250ms, max: 1s}
        - condition:
            and: [*annotated, {not: *all_lines}]
          config:
            - <<: *container
              # Without this, a worker takes each jump in the offsets for lost lines, and waits.
              fields: {filtered: true}
              # Few are anchored: the application may not have ended its line when the JVM writes.
              include_lines:
                # JDK 9 and later: by tags, by GC id, or without either by the message.
                - '(^|\])\[(gc|safepoint)[a-z,]* *\]'
                - 'GC\(\d+\) '
                - '(^|\] )Using (Serial|Parallel|Concurrent Mark Sweep|G1|The Z Garbage Collector|Shenandoah|Epsilon)\s*$'
                - '(^|\] )(Version: \d\S+ \((release|optimized|\w*debug)\)|CPUs: \d+ total|Regions: \d+ x |Minimum heap \d)'
                - '(^|\] )(Heap )?(Max Capacity|[Rr]egion [Ss]ize): \d|(^|\] )Heap( address: 0x|\s*$)'
                - '(^|\] )((Parallel|Concurrent) Workers|GC Workers[A-Za-z ]*|(Conc|Parallel)GCThreads): \d|: \d+ parallel, \d+ concurrent'
                - '(Allocation|Relocation) Stall \(|(^|\] )Out Of Memory \(|Trigger[^:]*: .*(System\.gc\(\)|Metadata GC Threshold)'
                # Safepoints, on any JDK.
                - 'Safepoint "\w+", Time|Entering safepoint region: |Application time: \d|Total time for which application threads'
                # JDK 8: where a record begins.
                - '\[(Full GC|GC)( ?[(\[\d]|--|\s*$| (pause|remark|cleanup|concurrent-|ref-proc))|\[(AS)?CMS-concurrent-'
                - '\[(Full GC|GC) ?(AdaptiveSize|Before GC:|TLAB)'
                - '\[(Pause (Init|Final|Full|Degenerated)|Concurrent (reset|mark|preclean|cleanup|evacuation|update|uncommit))|Using \d+ of \d+ workers for '
                # Its parts, which other output may have put on lines of their own.
                - '\[(DefNew|ParNew|Tenured|CMS)(:|\s*$| \(|\d|\[)|\[(PSYoungGen|P\w+OldGen|Metaspace|YG occupancy|1 CMS-[a-z-]+): '
                - '\[(Rescan|weak refs processing|class unloading|scrub s|(Soft|Weak|Final|Phantom|JNI Weak )Reference, |Finalize Marking|Unloading|Class Histogram|Heap Dump)'
                - '\((promotion failed|concurrent mode (failure|interrupted)|to-space (exhausted|overflow)|initial-mark|mixed)\)'
                - '\d[KMGB]\(\d+[KMGB]\)(, ?[\d\[]|\]| icms_dc)|(^|[)\]]) ?, ?\d+[.,]\d+ secs\]|^[\d.,]* ?(secs)?\] ?[\d\[]|\[Times: user='
                # Its details: survivors, G1's phases and sizes, and the heap's summary.
                - 'Desired survivor size \d|^- age +\d+: '
                - '^ {3,}\[[A-Z][A-Za-z ]+(: +\d[\d.,]* ms|: \d[\d.,]*[KMGB]\(| \(ms\): |: Min: \d)'
                - 'Heap (before|after) GC invocations=|total \d+K, used \d+K \[|region size \d+K, \d|^Shenandoah Heap|^JNI global references: '
                # Its header.
                - ' VM \(.+\) for \S+ JRE \(|^CommandLine flags: -XX:|GC log (file created|file has reached|rotation request)'
                # The JVM's last words, and a native image's collections.
                - 'java[./]lang[./]OutOfMemoryError|^# There is insufficient memory|GC (time )?is exceeding |Retried waiting for GCLocker'
                - '\[Incremental GC \('
                # jvm-profiler's console reporter.
                - 'ConsoleOutputReporter - \w+: \{'

processors:
  # They would be most of every record.
  - drop_fields:
      fields: [kubernetes.node.labels, kubernetes.namespace_labels]
      ignore_missing: true

# The default holds lines for 10 s.
queue.mem.flush.timeout: 1s

output.kafka:
  hosts: '${KAFKA_BROKERS}' # host:port, joined by commas
  topic: gc-logs
  # One partition for all of a log's files. With no key, its lines would be sprayed over all.
  key: '%{[container.id]}'
  partition.hash.reachable_only: false
  required_acks: -1
  # The least that Kafka 4 accepts.
  version: 2.1.0
