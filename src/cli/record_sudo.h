/*
 * --sudo: the caller's process keeps the command, and a second one records as root. That one leaves
 * sudo before the command starts, so nothing of sudo's is between the command and its terminal.
 */
#pragma once

#include "cli/record_session.h"

/* How sudo is asked to start the second process. */
#define SUDO_SERVER_FLAG "--record-for="

/* Runs sudo, which may ask for a password, and makes the session's steps those of that process. */
struct error *sudo_session_connect(struct session *session);
/* That process. It never runs a command. */
int sudo_server_main(const char *address);
