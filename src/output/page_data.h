/* A profile as the page's script reads it: page/profile.js has the types. */
#pragma once

#include "output/json_writer.h"
#include "profile/profile.h"

/* Writes a Run's members, but its path and gaps. `stable` gives the names that a diff matches. */
struct error *page_data_put_run(struct json *json, const struct profile *profile, bool stable);
