/* Files that a client shares with the daemon. The client can rewrite or truncate one at any moment. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "base/error.h"

typedef struct td_shm_file {
    struct td_shm_file *next;
    int references; /* the loop's business alone */
    char *base;
    size_t bytes;
    _Atomic size_t sound_bytes; /* from here on the file was found gone, and zero pages stand in */
    dev_t device;
    ino_t inode;
    char name[];
} td_shm_file;

/* False with errno set. Without a folder, every attach is refused. */
bool td_shm_open_folder(const char *path);

/* `attached` is a connection's list. Attaching a name again maps the file as it is now. */
td_status td_shm_attach(td_shm_file **attached, td_text name, td_shm_file **shm, td_error *error);
bool td_shm_detach(td_shm_file **attached, td_text name);
void td_shm_detach_all(td_shm_file **attached);

/* Gives a reference of the caller's own. */
td_status td_shm_find(td_shm_file **attached, td_text name, td_shm_file **shm, td_error *error);
void td_shm_release(td_shm_file *shm);

/* For the SIGBUS handler: if the address lies in the mapping, puts zero pages from there on. */
bool td_shm_patch(td_shm_file *shm, const void *address);
