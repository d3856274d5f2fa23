id: drodetect_scene_source
label: Scene Source
category: '[Drodetect]'
flags: [python]

parameters:
- id: seed
  label: Seed
  dtype: int
  default: '0'
- id: seconds
  label: Length (s)
  dtype: real
  default: '30'
- id: sample_rate
  label: IQ Sample Rate
  dtype: real
  default: 10e6
- id: sample_format
  label: IQ Output
  dtype: enum
  default: ci8
  options: [ci8, cf32]
  option_labels: [8-bit I/Q, Complex]
  option_attributes:
    dtype: [byte, complex]
    vlen: [2, 1]
  hide: part
- id: link
  label: Link
  dtype: enum
  default: ocusync-video
  options: [ocusync-video, ocusync-control, droneid, analog-video, expresslrs, frsky, flysky,
    spektrum, futaba, none]
- id: drone
  label: Drone
  dtype: bool
  default: 'True'
  hide: part
- id: audible
  label: Audible
  dtype: bool
  default: 'True'
  hide: part
- id: traffic
  label: Other Traffic
  dtype: enum
  default: busy
  options: [none, light, busy, saturated]
  hide: part
- id: plan
  label: Band Plan
  dtype: string
  default: paper
  hide: part
- id: broadcasts
  label: Broadcasts
  dtype: raw
  default: '[]'
  hide: part

outputs:
- label: audio
  domain: stream
  dtype: float
  vlen: 4
- label: iq
  domain: stream
  dtype: ${sample_format.dtype}
  vlen: ${sample_format.vlen}

asserts:
- ${ seed >= 0 }
- ${ seconds >= 0.1 }
- ${ 8e6 <= sample_rate <= 100e6 }

templates:
  imports: from gnuradio import drodetect
  make: |-
    drodetect.scene_source(${seed}, ${seconds}, ${sample_rate}, "${sample_format}", "${link}",
        drone=${drone}, audible=${audible}, traffic="${traffic}", plan=${plan},
        broadcasts=${broadcasts})

documentation: |-
  A simulated fly-by, for flowgraphs that need no hardware. A multirotor passes from 25% to 70% of
  the scene's length, with its radio link among Wi-Fi, Bluetooth and other look-alikes.

  "audio" is a ReSpeaker's four raw channels at 16 kHz. "iq" is what a HackRF would give, with
  rx_time, rx_freq and gap tags. Both run as fast as they are taken, on one clock, and neither waits
  for the other. Connect both; a Null Sink will do.

  Seed: the same seed gives the same samples.

  Link: none is a radio-silent drone. Audible: off leaves the drone to the radio.

  Broadcasts: how the drone says who it is, as a list of "remote-id", "remote-id-dsss",
  "remote-id-bluetooth" and "droneid".

  Band Plan: paper (fixed at 2450 MHz), default (scans 2.4 and 5.8 GHz), 2.4, 5.8, or ranges and
  single tunings in MHz.

file_format: 1
