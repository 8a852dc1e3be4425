#include "base/download.h"
#include "base/files.h"

#include <curl/curl.h>
#include <errno.h>

typedef struct {
    int descriptor, write_error;
    DownloadProgress progress;
    void *data;
} Receiver;

static size_t receive(char *bytes, size_t size, size_t count, void *data) {
    Receiver *receiver = data;
    if (write_all(receiver->descriptor, bytes, size * count))
        return size * count;
    receiver->write_error = errno;
    return 0;
}

static int report(void *data, curl_off_t total, curl_off_t done, curl_off_t to_send,
                  curl_off_t sent) {
    const Receiver *receiver = data;
    return receiver->progress && !receiver->progress((double)done, (double)total, receiver->data);
}

bool curl_transfer(const char *url, int descriptor, DownloadProgress progress, void *data,
                   GError **error) {
    Receiver receiver = {descriptor, 0, progress, data};
    char message[CURL_ERROR_SIZE] = "";
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "ksweep/" KSWEEP_VERSION);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 20L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 100L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, 60L);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, message);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &receiver);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, report);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &receiver);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    CURLcode code = curl_easy_perform(curl);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    if (receiver.write_error)
        return fail_as(error, ERROR_SKIPPED, "%s", g_strerror(receiver.write_error));
    bool final = (status / 100 == 4 && status != 408 && status != 429) ||
                 code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_URL_MALFORMAT ||
                 code == CURLE_UNSUPPORTED_PROTOCOL;
    return code == CURLE_OK || fail_as(error, final ? ERROR_SKIPPED : ERROR_FAILED, "%s",
                                       *message ? message : curl_easy_strerror(code));
}
