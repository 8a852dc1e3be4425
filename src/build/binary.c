#include "build/binary.h"

#include "base/command.h"

#include <elf.h>
#include <stdlib.h>

enum { READ_WHOLE_UP_TO = 16 << 20 };

typedef struct {
    const char *bytes;
    size_t length;
} Image;

static bool contains(Image image, uint64_t offset, uint64_t length) {
    return offset <= image.length && length <= image.length - offset;
}

/* False past the last section, and for a file that is not 64-bit ELF. */
static bool read_section(Image image, size_t index, Elf64_Shdr *section) {
    Elf64_Ehdr header;
    if (image.length < sizeof header)
        return false;
    memcpy(&header, image.bytes, sizeof header);
    uint64_t offset = header.e_shoff + index * sizeof *section;
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        index >= header.e_shnum || !contains(image, offset, sizeof *section))
        return false;
    memcpy(section, image.bytes + offset, sizeof *section);
    return true;
}

static Digest digest_code(Image image) {
    Elf64_Shdr section;
    if (!read_section(image, 0, &section))
        return digest_bytes(image.bytes, image.length);
    Digest all = {""};
    for (size_t i = 0; read_section(image, i, &section); i++) {
        if (!(section.sh_flags & SHF_ALLOC) || section.sh_type == SHT_NOTE)
            continue;
        bool stored =
            section.sh_type != SHT_NOBITS && contains(image, section.sh_offset, section.sh_size);
        Digest own = {""};
        if (stored)
            own = digest_bytes(image.bytes + section.sh_offset, section.sh_size);
        all = digest_format("%s %lu %s", all.text, section.sh_size, own.text);
    }
    return all;
}

static bool find_build_id(Image image, Digest *digest) {
    Elf64_Shdr section;
    for (size_t i = 0; read_section(image, i, &section); i++) {
        Elf64_Nhdr note;
        if (section.sh_type != SHT_NOTE || section.sh_size < sizeof note ||
            !contains(image, section.sh_offset, section.sh_size))
            continue;
        memcpy(&note, image.bytes + section.sh_offset, sizeof note);
        if (note.n_type == NT_GNU_BUILD_ID) {
            *digest = digest_bytes(image.bytes + section.sh_offset, section.sh_size);
            return true;
        }
    }
    return false;
}

static Digest digest_binary(const char *path, bool trust_build_id) {
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    if (!file)
        return (Digest){"absent"};
    Image image = {g_mapped_file_get_contents(file), g_mapped_file_get_length(file)};
    Digest digest;
    if (trust_build_id && image.length > READ_WHOLE_UP_TO && find_build_id(image, &digest))
        return digest;
    return digest_code(image);
}

Digest binary_code_digest(const char *path) {
    return digest_binary(path, false);
}

Digest binary_library_digest(const char *path) {
    return digest_binary(path, true);
}

json_t *binary_libraries(const char *path) {
    g_autofree char *listing = command_output((const char *[]){"ldd", path, NULL});
    /* The second form is that of a library which was linked by its path. */
    g_autoptr(GRegex) line = g_regex_new("^\\s*(?|(\\S+) => (.*/.*)|((.*/.*))) \\(0x",
                                         G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    json_t *libraries = json_object();
    g_regex_match(line, listing ? listing : "", 0, &match);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *found = g_match_info_fetch(match, 2);
        g_autofree char *real = realpath(found, NULL);
        if (real)
            json_object_set_new_nocheck(libraries, name, json_string_nocheck(real));
    }
    return libraries;
}
