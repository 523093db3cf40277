# A device's log, with a rotated file and a stack trace. It needs no variable.
timezone: Asia/Shanghai

tasks:
  device_log:
    files: "vmc.log*"
    pattern: '^(?P<at>\S+ \S+) \[(?P<level>\w+)\] (?P<text>.*)'
    multiline: true
    indexes: [at]
