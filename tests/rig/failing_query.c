// Loaded into checkrail by LD_PRELOAD, to make one of its questions fail.
//
// A question is a run of git, or a kind of access to one path under QUERY_ROOT. With QUERY_LOG
// set, each is appended to that file as a line. The one whose line equals QUERY_FAILS fails: git
// exits with 128, and the disk gives EIO.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

// Git itself is left alone.
__attribute__((constructor)) static void stay_in_this_process(void) { unsetenv("LD_PRELOAD"); }

static int fails(const char *kind, const char *subject) {
    char line[8192];
    snprintf(line, sizeof line, "%s %s", kind, subject);
    for (char *end = line; (end = strchr(end, '\n'));) *end = ' ';
    const char *log = getenv("QUERY_LOG"), *failing = getenv("QUERY_FAILS");
    if (log) {
        int file = REAL(open64)(log, O_WRONLY | O_APPEND | O_CREAT, 0600);
        dprintf(file, "%s\n", line);
        close(file);
    }
    errno = EIO;
    return failing && strcmp(line, failing) == 0;
}

static int path_fails(const char *kind, const char *path) {
    const char *root = getenv("QUERY_ROOT");
    return root && strncmp(path, root, strlen(root)) == 0 && fails(kind, path);
}

int statx(int folder, const char *path, int flags, unsigned mask, struct statx *result) {
    // Rust probes for statx with a null path, which the header says cannot happen.
    const char *volatile given = path;
    if (given && path_fails("stat", path)) return -1;
    return REAL(statx)(folder, path, flags, mask, result);
}

int open64(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int mode = va_arg(rest, int);
    va_end(rest);
    return path_fails("open", path) ? -1 : REAL(open64)(path, flags, mode);
}

DIR *opendir(const char *path) { return path_fails("list", path) ? NULL : REAL(opendir)(path); }

char *realpath(const char *path, char *resolved) {
    return path_fails("resolve", path) ? NULL : REAL(realpath)(path, resolved);
}

ssize_t readlink(const char *path, char *target, size_t size) {
    return path_fails("resolve", path) ? -1 : REAL(readlink)(path, target, size);
}

int posix_spawnp(pid_t *child, const char *program, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const args[], char *const variables[]) {
    char command[4096] = "";
    for (int index = 1; args[index]; index++) {
        size_t used = strlen(command);
        snprintf(command + used, sizeof command - used, " %s", args[index]);
    }
    if (strcmp(program, "git") == 0 && fails("git", command)) {
        char *const refusal[] = {"sh", "-c", "exit 128", NULL};
        return REAL(posix_spawnp)(child, "sh", actions, attributes, refusal, variables);
    }
    return REAL(posix_spawnp)(child, program, actions, attributes, args, variables);
}
