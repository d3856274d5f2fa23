id: drodetect_fusion
label: Fusion
category: '[Drodetect]'
flags: [python]

parameters:
- {id: weights, label: Weights, dtype: file_open, default: '', hide: part}
- {id: release_s, label: Release (s), dtype: real, default: '8.0', hide: part}
- {id: patience_s, label: Patience (s), dtype: real, default: '3.0'}

inputs:
- {domain: message, id: in}

outputs:
- {domain: message, id: records}

templates:
  imports: from gnuradio import drodetect
  make: |-
    drodetect.fusion(
        ${ "drodetect.FusionRule.load(%s)" % weights if weights.strip("'\"") else None },
        drodetect.EventRule(release_s=${release_s}),
        ${patience_s})

documentation: |-
  Aligns the chains' windows in time, fuses them, and makes one event of each visit.
  Connect each chain's scores and each source's health to the one input. Either sensor may be absent.
  The output carries windows, fused windows, events and health; drodetect.from_message decodes them.
  Weights: a file from `drodetect train --recipe fusion`; empty for the defaults.
  Release: an event ends after this long without a sign of the drone.
  Patience: real time to wait for a silent sensor. Use 0 (for ever) with files.

file_format: 1
