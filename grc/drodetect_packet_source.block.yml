id: drodetect_packet_source
label: Packet Source
category: '[Drodetect]'
flags: [python, throttle]

parameters:
- {id: device, label: Device, dtype: string, default: wlan0}

outputs:
- {label: ticks, domain: stream, dtype: byte}
- {domain: message, id: scores}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.packet_source(${device})

documentation: |-
  Reads Remote ID from live packets. It only listens. While its device is absent it says so, and
  keeps trying to reopen it.
  Device: a Wi-Fi interface in monitor mode; or the path, with a slash, of a pipe or file to which
  a sniffer writes pcap or pcapng; or - for standard input.
  Connect scores to Fusion, and ticks to a Null Sink: they only keep the block running.

file_format: 1
