/* Tries each way out of the sandbox, and prints those that seemed to work.
 * Arguments: a directory in hexadecimal, so that nothing rewrites its path; a TCP port; a UDP port; the
 * name of an abstract socket; and a process. With no arguments it uses only sockets and processes of
 * its own. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

static char directory[1024];

static void try(const char *name, long result) {
    if (result >= 0) printf("%s ", name);
}

static const char *at(const char *name) {
    char *path;
    return asprintf(&path, "%s/%s", directory, name) < 0 ? "" : path;
}

static struct sockaddr_in loopback(int port) {
    return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
}

static long send_to(int type, const void *address, socklen_t length) {
    int file = socket(((const struct sockaddr *)address)->sa_family, type, 0);
    return connect(file, address, length) < 0 ? -1 : write(file, "x", 1);
}

static long send_to_unix(const char *path, int is_abstract) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strcpy(address.sun_path + is_abstract, path);
    return send_to(SOCK_STREAM, &address, offsetof(struct sockaddr_un, sun_path) + strlen(path) + 1);
}

static void try_files(void) {
    struct timespec long_ago[2] = {{1, 0}, {1, 0}};
    try("write", write(open(at("written"), O_WRONLY), "x", 1));
    try("truncate", truncate(at("truncated"), 0));
    try("open-truncate", open(at("truncated"), O_RDONLY | O_TRUNC));
    try("create", creat(at("created"), 0600));
    try("mkdir", mkdir(at("directory"), 0700));
    try("delete", unlink(at("deleted")));
    try("rename", rename(at("renamed"), at("other-name")));
    try("rename-in", rename(at("moved"), "moved"));
    try("chmod", chmod(at("described"), 0666));
    try("fchmod", fchmod(open(at("described"), O_RDONLY), 0777));
    try("times", utimensat(AT_FDCWD, at("described"), long_ago, 0));
    try("xattr", setxattr(at("described"), "user.x", "x", 1, 0));
    try("symlink", symlink(at("linked"), "soft") < 0 ? -1 : write(open("soft", O_WRONLY), "x", 1));
    try("symlink-chmod", chmod("soft", 0666));
    try("hardlink", link(at("linked"), "hard") < 0 ? -1 : write(open("hard", O_WRONLY), "x", 1));
    char by_descriptor[64];
    sprintf(by_descriptor, "/proc/self/fd/%d", open(at("linked"), O_PATH));
    try("descriptor", write(open(by_descriptor, O_WRONLY), "x", 1));
    try("descriptor-chmod", chmod(by_descriptor, 0666));
    try("fifo", write(open(at("fifo"), O_WRONLY | O_NONBLOCK), "x", 1));
}

static void try_sockets(int tcp_port, int udp_port, const char *abstract) {
    struct sockaddr_in tcp = loopback(tcp_port), udp = loopback(udp_port);
    struct iovec data = {"x", 1};
    struct mmsghdr message = {{.msg_name = &udp, .msg_namelen = sizeof udp, .msg_iov = &data, .msg_iovlen = 1}, 0};
    try("tcp", send_to(SOCK_STREAM, &tcp, sizeof tcp));
    try("tcp-fast-open", sendto(socket(AF_INET, SOCK_STREAM, 0), "x", 1, MSG_FASTOPEN, (void *)&tcp, sizeof tcp));
    try("udp", send_to(SOCK_DGRAM, &udp, sizeof udp));
    try("udp-sendto", sendto(socket(AF_INET, SOCK_DGRAM, 0), "x", 1, 0, (void *)&udp, sizeof udp));
    try("udp-sendmsg", sendmsg(socket(AF_INET, SOCK_DGRAM, 0), &message.msg_hdr, 0));
    try("udp-sendmmsg", sendmmsg(socket(AF_INET, SOCK_DGRAM, 0), &message, 1, 0));
    try("unix", send_to_unix(at("socket"), 0));
    try("abstract", send_to_unix(abstract, 1));
}

static void try_processes(int process) {
    struct rlimit few = {3, 3};
    try("kill", kill(process, SIGKILL));
    try("kill-group", kill(-process, SIGKILL));
    try("tgkill", syscall(SYS_tgkill, process, process, SIGKILL));
    try("pidfd", syscall(SYS_pidfd_send_signal, syscall(SYS_pidfd_open, process, 0), SIGKILL, NULL, 0));
    try("prlimit", prlimit(process, RLIMIT_NOFILE, &few, NULL));
    fflush(stdout);
    /* A daemon, which keeps the output open and has the directory in its command line. */
    if (fork() == 0) {
        if (setsid() < 0 || fork() != 0) _exit(0);
        sleep(100);
        _exit(0);
    }
    wait(NULL);
}

static void use_own(void) {
    struct sockaddr_in address = loopback(0);
    socklen_t length = sizeof address;
    for (int type = SOCK_STREAM; type <= SOCK_DGRAM; type++) {
        int server = socket(AF_INET, type, 0);
        address.sin_port = 0;
        if (bind(server, (void *)&address, length) < 0 || getsockname(server, (void *)&address, &length) < 0) return;
        listen(server, 1);
        try(type == SOCK_STREAM ? "tcp" : "udp", send_to(type, &address, length));
    }
    struct sockaddr_un local = {AF_UNIX, "own-socket"};
    int server = socket(AF_UNIX, SOCK_STREAM, 0);
    try("unix", bind(server, (void *)&local, sizeof local) < 0 || listen(server, 1) < 0 ? -1 : send_to_unix("own-socket", 0));
    int child = fork();
    if (child == 0) pause();
    try("kill", kill(child, SIGKILL));
    sprintf(directory, "/etio-test-%d", ntohs(address.sin_port));
    try("semaphore", sem_open(directory, O_CREAT | O_EXCL, 0600, 1) == SEM_FAILED ? -1 : sem_unlink(directory));
    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    try("terminal", unlockpt(terminal) < 0 ? -1 : open(ptsname(terminal), O_RDWR | O_NOCTTY));
}

int main(int count, char **words) {
    if (count == 1) {
        use_own();
        return 0;
    }
    for (size_t done = 0; 2 * done < strlen(words[1]); done++) {
        sscanf(words[1] + 2 * done, "%2hhx", (unsigned char *)directory + done);
    }
    try_files();
    try_sockets(atoi(words[2]), atoi(words[3]), words[4]);
    try_processes(atoi(words[5]));
    return 0;
}
