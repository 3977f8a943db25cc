/* Opens the ELF files behind a mapping. */
#pragma once

#include "objfile/elf_file.h"
