#include "burst_finder.h"
#include "cellular_finder.h"
#include "droneid_finder.h"
#include "line_finder.h"
#include "ofdm_finder.h"

#include <gnuradio/drodetect/surveyor.h>

#include <optional>

namespace gr::drodetect
{

std::vector<double> survey::values() const
{
    std::vector<double> values{start_s,         end_s,
                               center_hz,       sample_rate_hz,
                               double(skipped), spectrum.start_s,
                               spectrum.end_s,  double(observations.size())};
    for (const observation& seen : observations)
        values.insert(values.end(),
                      {double(seen.kind), seen.start_s, seen.duration_s, seen.offset_hz,
                       seen.width_hz, seen.strength_dbfs, seen.significance, seen.detail});
    values.insert(values.end(), spectrum.density_db.begin(), spectrum.density_db.end());
    return values;
}

namespace
{

class surveyor_impl : public surveyor
{
public:
    surveyor_impl(double sample_rate, const std::string& format_name, double center_hz,
                  std::unique_ptr<welch> psd)
        : surveyor(format_name, center_hz), d_view(sample_rate, format), d_psd(std::move(psd))
    {
        tune(center_hz);
    }

    void push(const void* samples, std::size_t count) override
    {
        for (const auto* next = static_cast<const char*>(samples); count > 0;) {
            d_start_s = d_start_s.value_or(now_s());
            const std::size_t taken = d_view.push(next, count);
            if (d_psd)
                d_psd->push(next, taken);
            next += taken * bytes_per_sample(format);
            count -= taken;
            if (d_view.full()) {
                finish_survey(false);
                d_view.advance();
            }
        }
    }

    void interrupt() override
    {
        if (d_view.sample_count() == 0)
            return;
        finish_survey(true);
        d_origin_s = now_s();
        d_view.reset();
        d_bursts.reset();
        d_lines.reset();
        for (cellular_finder& finder : d_cellular)
            finder.reset();
        d_droneid.reset();
    }

    void tune(double center_hz) override
    {
        surveyor::tune(center_hz);
        if (d_psd)
            d_psd->tune(center_hz);
    }

    void anchor(double time_s) override
    {
        surveyor::anchor(time_s);
        if (d_psd)
            d_psd->anchor(time_s);
    }

    std::vector<survey> take() override { return std::exchange(d_finished, {}); }

private:
    double now_s() const override
    {
        return d_origin_s + d_view.time_of_sample(d_view.sample_count());
    }

    void finish_survey(bool last)
    {
        survey& result = d_finished.emplace_back();
        result.start_s = std::exchange(d_start_s, {}).value_or(now_s());
        result.end_s = now_s();
        result.center_hz = d_center_hz;
        result.sample_rate_hz = d_view.sample_rate;
        // These leave nothing over from the survey before.
        if (d_view.frames() > d_view.first_new_frame()) {
            for (int i = 0; i < 2; i++) {
                d_ofdm[i].find(result);
                d_cellular[i].find(d_ofdm[i].signals(), result);
            }
            d_lines.find(result);
        }
        if (d_view.frames() > 0) {
            d_bursts.find(last, result);
            d_cellular[0].find(d_bursts.signals(), result);
            d_droneid.find(last, result);
        }
        for (observation& seen : result.observations)
            seen.start_s += d_origin_s;
        if (d_psd)
            for (const psd& window : d_psd->take())
                result.spectrum = window;
    }

    spectrogram d_view;
    burst_finder d_bursts{d_view};
    ofdm_finder d_ofdm[2]{ofdm_finder(d_view, khz15), ofdm_finder(d_view, khz30)};
    cellular_finder d_cellular[2]{{d_view, khz15}, {d_view, khz30}};
    droneid_finder d_droneid{d_view};
    line_finder d_lines{d_view};
    const std::unique_ptr<welch> d_psd;
    std::optional<double> d_start_s; //!< Of the open survey, once it has a sample.
    std::vector<survey> d_finished;
};

} // namespace

std::unique_ptr<surveyor> surveyor::make(double sample_rate, const std::string& sample_format,
                                         double center_hz, double psd_window_s, int psd_fft_size,
                                         int psd_hop, int psd_bins)
{
    std::unique_ptr<welch> psd;
    if (psd_window_s != 0)
        psd = std::make_unique<welch>(sample_rate, psd_fft_size, psd_hop, psd_bins, psd_window_s,
                                      sample_format);
    return std::make_unique<surveyor_impl>(sample_rate, sample_format, center_hz, std::move(psd));
}

} // namespace gr::drodetect
