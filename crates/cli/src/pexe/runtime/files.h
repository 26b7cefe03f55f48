// Descriptors and paths. They are the process's own.
#pragma once

#include "runtime.h"

#include <dirent.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#define PATH(where) AT(const char, where)

struct nacl_stat {
    uint64_t device, inode;
    uint32_t mode, links, user, group;
    int64_t special_device, size;
    int32_t block_size, blocks;
    struct {
        int64_t seconds, nanoseconds;
    } accessed, modified, changed;
};

struct nacl_dirent {
    uint64_t inode;
    int64_t offset;
    uint16_t size;
    char name[];
};

static int stat_outcome(int result, const struct stat *file, address where) {
    if (result == 0)
        *AT(struct nacl_stat, where) = (struct nacl_stat){
            file->st_dev, file->st_ino, file->st_mode, file->st_nlink, file->st_uid, file->st_gid,
            file->st_rdev, file->st_size, file->st_blksize, file->st_blocks,
            {file->st_atim.tv_sec, file->st_atim.tv_nsec},
            {file->st_mtim.tv_sec, file->st_mtim.tv_nsec},
            {file->st_ctim.tv_sec, file->st_ctim.tv_nsec},
        };
    return outcome(result);
}

static int irt_close(int fd) { return outcome(close(fd)); }
static int irt_dup(int fd, address copy) { return outcome_to(copy, dup(fd)); }
static int irt_dup2(int fd, int copy) { return outcome(dup2(fd, copy)); }
static int irt_fchdir(int fd) { return outcome(fchdir(fd)); }
static int irt_fchmod(int fd, uint32_t mode) { return outcome(fchmod(fd, mode)); }
static int irt_fsync(int fd) { return outcome(fsync(fd)); }
static int irt_fdatasync(int fd) { return outcome(fdatasync(fd)); }
static int irt_ftruncate(int fd, int64_t size) { return outcome(ftruncate(fd, size)); }
static int irt_isatty(int fd, address answer) { return outcome_to(answer, isatty(fd) ? 1 : -1); }

static int irt_read(int fd, address buffer, uint32_t size, address done) {
    return outcome_to(done, read(fd, AT(void, buffer), size));
}

static int irt_write(int fd, address buffer, uint32_t size, address done) {
    return outcome_to(done, write(fd, AT(void, buffer), size));
}

static int irt_seek(int fd, int64_t offset, int whence, address position) {
    int64_t result = lseek(fd, offset, whence);
    if (result >= 0)
        *AT(int64_t, position) = result;
    return outcome(result);
}

static int irt_fstat(int fd, address status) {
    struct stat file;
    return stat_outcome(fstat(fd, &file), &file, status);
}

// An entry of Linux differs only by a byte before the name, so it is converted in place.
static int irt_getdents(int fd, address buffer, uint32_t size, address done) {
    long filled = syscall(SYS_getdents64, fd, AT(void, buffer), size);
    for (long at = 0; at < filled;) {
        char *entry = AT(char, buffer + at), *name = entry + offsetof(struct dirent64, d_name);
        uint16_t entry_size;
        memcpy(&entry_size, entry + offsetof(struct nacl_dirent, size), sizeof entry_size);
        memmove(entry + offsetof(struct nacl_dirent, name), name, strlen(name) + 1);
        at += entry_size;
    }
    return outcome_to(done, filled);
}

static int irt_open(address path, int flags, uint32_t mode, address fd) {
    static const struct {
        int nacl, native;
    } options[] = {
        {0100, O_CREAT},     {0200, O_EXCL},   {01000, O_TRUNC},       {02000, O_APPEND},
        {04000, O_NONBLOCK}, {010000, O_SYNC}, {0200000, O_DIRECTORY},
    };
    int native = flags & O_ACCMODE;
    for (size_t index = 0; index < COUNT(options); index++)
        if (flags & options[index].nacl)
            native |= options[index].native;
    return outcome_to(fd, open(PATH(path), native, mode));
}

static int irt_stat(address path, address status) {
    struct stat file;
    return stat_outcome(stat(PATH(path), &file), &file, status);
}

static int irt_lstat(address path, address status) {
    struct stat file;
    return stat_outcome(lstat(PATH(path), &file), &file, status);
}

static int irt_mkdir(address path, uint32_t mode) { return outcome(mkdir(PATH(path), mode)); }
static int irt_rmdir(address path) { return outcome(rmdir(PATH(path))); }
static int irt_chdir(address path) { return outcome(chdir(PATH(path))); }
static int irt_getcwd(address buffer, uint32_t size) { return outcome(getcwd(AT(char, buffer), size) ? 0 : -1); }
static int irt_unlink(address path) { return outcome(unlink(PATH(path))); }
static int irt_truncate(address path, int64_t size) { return outcome(truncate(PATH(path), size)); }
static int irt_link(address from, address to) { return outcome(link(PATH(from), PATH(to))); }
static int irt_rename(address from, address to) { return outcome(rename(PATH(from), PATH(to))); }
static int irt_symlink(address from, address to) { return outcome(symlink(PATH(from), PATH(to))); }
static int irt_chmod(address path, uint32_t mode) { return outcome(chmod(PATH(path), mode)); }
static int irt_access(address path, int mode) { return outcome(access(PATH(path), mode)); }

static int irt_readlink(address path, address buffer, uint32_t size, address done) {
    return outcome_to(done, readlink(PATH(path), AT(char, buffer), size));
}

static int irt_utimes(address path, address times) {
    if (!times)
        return outcome(utimes(PATH(path), NULL));
    struct nacl_time *given = AT(struct nacl_time, times);
    struct timeval native[] = {{given[0].seconds, given[0].fraction}, {given[1].seconds, given[1].fraction}};
    return outcome(utimes(PATH(path), native));
}
