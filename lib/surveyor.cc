#include "burst_finder.h"
#include "cellular_finder.h"
#include "droneid_finder.h"
#include "line_finder.h"
#include "ofdm_finder.h"

#include <gnuradio/drodetect/surveyor.h>
#include <gnuradio/drodetect/welch.h>

#include <optional>
#include <utility>

namespace gr::drodetect
{
namespace
{

// Smaller steps of the clock correct its drift.
constexpr double greatest_slip_s = 1e-3;

} // namespace

std::vector<double> survey::values() const
{
    std::vector<double> values{
        start_s,         end_s,       center_hz, sample_rate_hz,
        double(skipped), psd_start_s, psd_end_s, double(observations.size())};
    for (const observation& seen : observations)
        values.insert(values.end(),
                      {double(seen.kind), seen.start_s, seen.duration_s, seen.offset_hz,
                       seen.width_hz, seen.strength_dbfs, seen.significance, seen.detail});
    values.insert(values.end(), psd_db.begin(), psd_db.end());
    return values;
}

struct surveyor::state {
    state(double sample_rate, sample_format format, double center_hz)
        : format(format), center_hz(center_hz), view(sample_rate, format),
          bursts(view), ofdm{ofdm_finder(view, khz15), ofdm_finder(view, khz30)},
          cellular{cellular_finder(view, khz15), cellular_finder(view, khz30)}, droneid(view),
          lines(view)
    {
    }

    double now_s() const { return origin_s + view.time_of_sample(view.sample_count()); }

    void finish_survey(bool last)
    {
        open.end_s = now_s();
        open.center_hz = center_hz;
        open.sample_rate_hz = view.sample_rate;
        // These leave nothing over from the survey before.
        if (view.frames() > view.first_new_frame()) {
            for (int i = 0; i < 2; i++) {
                ofdm[i].find(open);
                cellular[i].find(ofdm[i].signals(), open);
            }
            lines.find(open);
        }
        if (view.frames() > 0) {
            bursts.find(last, open);
            cellular[0].find(bursts.signals(), open);
            droneid.find(last, open);
        }
        for (observation& seen : open.observations)
            seen.start_s += origin_s;
        if (!begun)
            open.start_s = open.end_s;
        finished.push_back(std::exchange(open, {}));
        begun = false;
    }

    const sample_format format;
    double center_hz;
    spectrogram view;
    burst_finder bursts;
    ofdm_finder ofdm[2];
    cellular_finder cellular[2];
    droneid_finder droneid;
    line_finder lines;
    std::optional<welch> psd;
    double psd_window_s = 0;
    double psd_start_s = 0;

    double origin_s = 0; //!< The time of the first sample since the last interruption.
    bool begun = false;  //!< Whether the open survey has any samples.
    survey open;
    std::vector<survey> finished;
};

surveyor::surveyor(double sample_rate, sample_format format, double center_hz,
                   const psd_settings& psd)
    : d_state(std::make_unique<state>(sample_rate, format, center_hz))
{
    if (psd.window_s != 0)
        d_state->psd.emplace(sample_rate, psd.fft_size, psd.hop, psd.bins, psd.window_s, format);
    d_state->psd_window_s = psd.window_s;
}

surveyor::~surveyor() = default;

sample_format surveyor::format() const { return d_state->format; }

void surveyor::push(const void* samples, std::size_t count)
{
    state& s = *d_state;
    for (const auto* next = static_cast<const char*>(samples); count > 0;) {
        const double start_s = s.now_s();
        if (!std::exchange(s.begun, true))
            s.open.start_s = start_s;
        const std::size_t taken = s.view.push(next, count);
        for (std::size_t done = 0; s.psd && done < taken;) {
            if (s.psd->empty())
                s.psd_start_s = start_s + done / s.view.sample_rate;
            done += s.psd->push(next + done * bytes_per_sample(s.format), taken - done);
            if (s.psd->complete()) {
                s.open.psd_db.resize(s.psd->bins());
                s.psd->take(s.open.psd_db.data());
                s.open.psd_start_s = s.psd_start_s;
                s.open.psd_end_s = start_s + done / s.view.sample_rate;
            }
        }
        next += taken * bytes_per_sample(s.format);
        count -= taken;
        if (s.view.full()) {
            s.finish_survey(false);
            s.view.advance();
        }
    }
}

void surveyor::interrupt()
{
    state& s = *d_state;
    if (s.view.sample_count() == 0)
        return;
    s.finish_survey(true);
    s.origin_s = s.now_s();
    s.view.reset();
    s.bursts.reset();
    s.lines.reset();
    for (cellular_finder& finder : s.cellular)
        finder.reset();
    s.droneid.reset();
}

void surveyor::tune(double center_hz)
{
    state& s = *d_state;
    if (center_hz == s.center_hz)
        return;
    interrupt();
    s.center_hz = center_hz;
    if (s.psd)
        s.psd->reset();
}

void surveyor::anchor(double time_s)
{
    state& s = *d_state;
    const double jump_s = time_s - s.now_s();
    if (std::abs(jump_s) > greatest_slip_s)
        interrupt();
    if (s.psd && std::abs(jump_s) > s.psd_window_s)
        s.psd->reset();
    s.origin_s += jump_s;
}

std::vector<survey> surveyor::take() { return std::exchange(d_state->finished, {}); }

} // namespace gr::drodetect
