id: drodetect_fusion
label: Fusion
category: '[Drodetect]'
flags: [python]

parameters:
- {id: weights, label: Weights, dtype: file_open, default: '', hide: part}
- {id: release_s, label: Release (s), dtype: real, default: '8.0', hide: part}
- {id: patience_s, label: Patience (s), dtype: real, default: '3.0'}
- {id: friendly, label: Friendly Serials, dtype: raw, default: '[]', hide: part}
- {id: max_distance_m, label: Max Distance (m), dtype: raw, default: None, hide: part}
- {id: pilots, label: Pilots' Positions, dtype: bool, default: 'True', hide: part}
- {id: run, label: Station, dtype: raw, default: None, hide: part}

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
        ${patience_s},
        drodetect.DroneRule(${friendly}, ${max_distance_m}, ${pilots}${ "" if run == "None" else ", %s.place" % run }))

documentation: |-
  Aligns the chains' windows in time, fuses them, and makes one event of each visit.
  Connect each chain's scores and each source's health to the one input. Either sensor may be absent.
  The output carries windows, fused windows, sightings, events, health and status;
  drodetect.from_message decodes them.
  Weights: a file from `drodetect train --recipe fusion`; empty for the defaults.
  Release: an event ends after this long without a sign of the drone. A longer flight is given as
  long as it has lasted, up to 30 s.
  Patience: real time to wait for a silent sensor. Use 0 (for ever) with files.
  Friendly Serials: a list of serial numbers that are shown and logged without an alarm.
  Max Distance: an identified drone beyond this is only logged. It needs a Station with a position.
  Pilots' Positions: False drops what a broadcast says of its pilot.

file_format: 1
