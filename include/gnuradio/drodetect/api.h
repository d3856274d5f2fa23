#pragma once

#define DRODETECT_API __attribute__((visibility("default")))
