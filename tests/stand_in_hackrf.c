// Stands in for libhackrf through LD_PRELOAD, underneath the real gr-osmosdr driver.
//
// The folder $STAND_IN_HACKRF holds:
//   air.ci8, air-<Hz>.ci8  what is heard, in a loop: anywhere, and at one tuning
//   fault                  one word, read before each transfer; see `receive`
//   calls                  written here: every setting, a line each
//
// Samples follow the clock as a radio's do. One taken before a retune holds the old frequency's
// air, however late it is delivered.
#include <fcntl.h>
#include <libhackrf/hackrf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { TRANSFER_SAMPLES = 131072, TRANSFER_BYTES = 2 * TRANSFER_SAMPLES, HISTORY = 256 };
static const double SETTLE_S = 0.001;

struct air {
    uint64_t frequency_hz;
    const uint8_t* bytes;
    size_t samples;
};

static struct {
    double from_s;
    struct air air;
} tunings[HISTORY];
static atomic_int tuning_count;
static atomic_int streaming;
static double rate_hz = 10e6;
static pthread_t thread;
static hackrf_sample_block_cb_fn deliver;
static void* deliver_context;

static double now_s(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

static int open_file(const char* name, int flags)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("STAND_IN_HACKRF"), name);
    return open(path, flags, 0600);
}

static int note(const char* setting, double value)
{
    const int file = open_file("calls", O_WRONLY | O_CREAT | O_APPEND);
    dprintf(file, "%s %.0f\n", setting, value);
    close(file);
    return HACKRF_SUCCESS;
}

static const char* fault(void)
{
    static _Thread_local char word[32];
    const int file = open_file("fault", O_RDONLY);
    const ssize_t length = read(file, word, sizeof word - 1);
    close(file);
    word[length > 0 ? length : 0] = 0;
    return word;
}

static void hang_if_told(void)
{
    if (!strcmp(fault(), "hung"))
        for (;;)
            pause();
}

static struct air map_air(uint64_t frequency_hz, int file)
{
    const size_t size = lseek(file, 0, SEEK_END);
    const struct air air = {frequency_hz, mmap(0, size, PROT_READ, MAP_SHARED, file, 0), size / 2};
    close(file);
    return air;
}

static struct air air_at(uint64_t frequency_hz)
{
    static struct air anywhere, known[HISTORY];
    static int known_count;
    for (int i = 0; i < known_count; i++)
        if (known[i].frequency_hz == frequency_hz)
            return known[i];
    char name[64];
    snprintf(name, sizeof name, "air-%llu.ci8", (unsigned long long)frequency_hz);
    const int file = open_file(name, O_RDONLY);
    if (file >= 0)
        return known[known_count++] = map_air(frequency_hz, file);
    if (!anywhere.bytes)
        anywhere = map_air(0, open_file("air.ci8", O_RDONLY));
    return anywhere;
}

static void fill(uint8_t* buffer, uint64_t first_sample, double first_s)
{
    enum { PIECE = 4096 };
    for (size_t done = 0; done < TRANSFER_SAMPLES;) {
        int tuning = tuning_count - 1;
        while (tuning > 0 && tunings[tuning % HISTORY].from_s > first_s + done / rate_hz)
            tuning--;
        const struct air air = tunings[tuning % HISTORY].air;
        const size_t start = (first_sample + done) % air.samples;
        size_t count = PIECE - done % PIECE;
        if (count > air.samples - start)
            count = air.samples - start;
        memcpy(buffer + 2 * done, air.bytes + 2 * start, 2 * count);
        done += count;
    }
}

static void* receive(void* unused)
{
    static uint8_t buffer[TRANSFER_BYTES];
    double first_s = now_s();
    for (uint64_t first_sample = 0; streaming; first_sample += TRANSFER_SAMPLES) {
        const char* word = fault();
        // Ten times a second the firmware drops 0.1 to 1 ms, and tells nobody.
        if (!strcmp(word, "lossy") && drand48() < 10 * TRANSFER_SAMPLES / rate_hz) {
            const double lost_s = 1e-4 + 9e-4 * drand48();
            first_sample += lost_s * rate_hz;
            first_s += lost_s;
        }
        const double due_s =
            first_s + TRANSFER_SAMPLES / rate_hz / (strcmp(word, "slow") ? 1 : 0.8);
        const double wait_s = due_s - now_s();
        if (wait_s > 0)
            usleep(1e6 * wait_s);
        fill(buffer, first_sample, first_s);
        first_s = due_s;
        if (!strcmp(word, "unplugged"))
            streaming = 0;
        if (!strcmp(word, "crash"))
            _exit(1);
        if (!strcmp(word, "constant"))
            memset(buffer, 3, sizeof buffer);
        if (!strcmp(word, "clipping"))
            for (size_t i = 0; i < sizeof buffer; i++)
                buffer[i] = buffer[i] & 1 ? 127 : 128;
        if (streaming && strcmp(word, "stalled") && strcmp(word, "hung")) {
            hackrf_transfer transfer = {.buffer = buffer,
                                        .buffer_length = TRANSFER_BYTES,
                                        .valid_length = TRANSFER_BYTES,
                                        .rx_ctx = deliver_context};
            deliver(&transfer);
        }
    }
    return unused;
}

hackrf_device_list_t* hackrf_device_list(void)
{
    static char* serial_numbers[] = {"0000000000000000123456789abcdef0"};
    static enum hackrf_usb_board_id boards[] = {USB_BOARD_ID_HACKRF_ONE};
    static hackrf_device_list_t list = {.serial_numbers = serial_numbers, .usb_board_ids = boards};
    hang_if_told();
    list.devicecount = strcmp(fault(), "unplugged") != 0;
    return &list;
}

int hackrf_device_list_open(hackrf_device_list_t* list, int index, hackrf_device** device)
{
    *device = (hackrf_device*)list;
    return note("process", getpid());
}

int hackrf_board_id_read(hackrf_device* device, uint8_t* board)
{
    *board = BOARD_ID_HACKRF_ONE;
    return HACKRF_SUCCESS;
}

int hackrf_version_string_read(hackrf_device* device, char* version, uint8_t length)
{
    snprintf(version, length, "stand-in");
    return HACKRF_SUCCESS;
}

int hackrf_set_freq(hackrf_device* device, const uint64_t frequency_hz)
{
    hang_if_told();
    tunings[tuning_count % HISTORY].air = air_at(frequency_hz);
    tunings[tuning_count % HISTORY].from_s = now_s() + SETTLE_S;
    tuning_count++;
    return note("frequency", frequency_hz);
}

int hackrf_set_sample_rate(hackrf_device* device, const double rate)
{
    rate_hz = rate;
    note("filter", hackrf_compute_baseband_filter_bw(0.75 * rate)); // As the real library does.
    return note("rate", rate);
}

int hackrf_start_rx(hackrf_device* device, hackrf_sample_block_cb_fn callback, void* context)
{
    deliver = callback;
    deliver_context = context;
    streaming = 1;
    return pthread_create(&thread, 0, receive, 0);
}

int hackrf_stop_rx(hackrf_device* device)
{
    hang_if_told();
    streaming = 0;
    pthread_join(thread, 0);
    return note("stopped", 1);
}

int hackrf_is_streaming(hackrf_device* device)
{
    return streaming ? HACKRF_TRUE : HACKRF_ERROR_STREAMING_STOPPED;
}

int hackrf_set_baseband_filter_bandwidth(hackrf_device* device, const uint32_t hz)
{
    return note("filter", hz);
}

int hackrf_init(void) { return HACKRF_SUCCESS; }
int hackrf_exit(void) { return HACKRF_SUCCESS; }
int hackrf_close(hackrf_device* device) { return HACKRF_SUCCESS; }
void hackrf_device_list_free(hackrf_device_list_t* list) {}
int hackrf_set_amp_enable(hackrf_device* device, const uint8_t on) { return note("amp", on); }
int hackrf_set_antenna_enable(hackrf_device* device, const uint8_t on) { return note("bias", on); }
int hackrf_set_lna_gain(hackrf_device* device, uint32_t db) { return note("lna", db); }
int hackrf_set_vga_gain(hackrf_device* device, uint32_t db) { return note("vga", db); }
int hackrf_start_tx(hackrf_device* device, hackrf_sample_block_cb_fn callback, void* context)
{
    abort(); // The product only receives.
}
