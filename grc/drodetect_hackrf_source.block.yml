id: drodetect_hackrf_source
label: HackRF Source
category: '[Drodetect]'
flags: [python, throttle]

parameters:
- id: device
  label: Device
  dtype: string
  default: hackrf=0
- id: sample_rate
  label: Sample Rate
  dtype: real
  default: 20e6
- id: plan
  label: Band Plan
  dtype: string
  default: default
- id: sample_format
  label: Output
  dtype: enum
  default: ci8
  options: [ci8, cf32]
  option_labels: [8-bit I/Q, Complex]
  option_attributes:
    dtype: [byte, complex]
    vlen: [2, 1]
  hide: part
- id: amp
  label: RF Amplifier
  dtype: bool
  default: 'False'
  hide: part
- id: lna_gain_db
  label: LNA Gain (dB)
  dtype: real
  default: '16'
- id: vga_gain_db
  label: VGA Gain (dB)
  dtype: real
  default: '16'
- id: bandwidth_hz
  label: Bandwidth (Hz)
  dtype: real
  default: '0'
  hide: part

inputs:
- domain: message
  id: scores
  optional: true

outputs:
- domain: stream
  dtype: ${sample_format.dtype}
  vlen: ${sample_format.vlen}
- domain: message
  id: health
  optional: true

templates:
  imports: from gnuradio import drodetect
  make: |-
    drodetect.hackrf_source(${device}, ${sample_rate}, ${plan}, "${sample_format}", ${amp},
        ${lna_gain_db}, ${vga_gain_db}, ${bandwidth_hz})

documentation: |-
  IQ from a HackRF, or another gr-osmosdr receiver, with rx_time, rx_freq and gap tags. It scans a
  band plan, and discards the samples that the driver still holds from before each retune.

  The device is read in a child process, so a hung driver cannot hang the flowgraph. While the
  receiver is absent, unplugged or stalled, the block says so at "health" and keeps trying to reopen
  it. Connect "health" to Fusion, and the RF Chain's "scores" back to this block, so that the scan
  stays longer where something is suspect.

  Device: a gr-osmosdr string that names one driver, such as hackrf=0 or soapy=0,driver=lime.

  Band Plan: default (2.4 and 5 GHz), 2.4, 5.8, paper (fixed at 2450 MHz; use 10e6), or ranges and
  single tunings in MHz, such as 2400-2483.5,5800.

  Output: 8-bit I/Q is the HackRF's own format, and the cheapest.

  LNA Gain: 0 to 40 in steps of 8; for another receiver, its overall gain. VGA Gain: 0 to 62 in
  steps of 2. Bandwidth: one of the HackRF's filters; 0 takes the one that suits the rate.

file_format: 1
