/* A profile as the page's script reads it: page/profile.js has the types. */
#pragma once

#include "report/json_writer.h"
#include "report/profile.h"

/* Writes the members of a Run, but its path and gaps. With `stable`, names are as a diff matches
 * them. */
struct error *page_data_put_run(struct json *json, const struct profile *profile, bool stable);
