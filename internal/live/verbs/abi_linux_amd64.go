//go:build !noverbs

package verbs

// mutexSize is that of glibc's pthread_mutex_t, which the library's structures embed.
const mutexSize = 40
