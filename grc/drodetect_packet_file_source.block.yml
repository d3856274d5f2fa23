id: drodetect_packet_file_source
label: Packet File Source
category: '[Drodetect]'
flags: [python, throttle]

parameters:
- {id: path, label: File, dtype: file_open, default: ''}

outputs:
- {label: ticks, domain: stream, dtype: byte}
- {domain: message, id: scores}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.packet_file_source(${path})

documentation: |-
  Reads Remote ID from a pcap or pcapng capture of Wi-Fi or Bluetooth LE, as fast as it can.
  Connect scores to Fusion, and ticks to a Null Sink: they only keep the block running.

file_format: 1
