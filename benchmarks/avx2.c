/* Hides every x86 extension past AVX2 from a process that has this library in LD_PRELOAD.
 *
 * ONNX Runtime, FFmpeg and OpenCV ask the CPU itself, so torch's environment variables would cap only the baseline.
 * Linux can make CPUID fault (arch_prctl(2)). The handler then answers in its place.
 */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

/* In leaf 7, the bits of AVX-512's parts and of AMX. */
#define HIDDEN_EBX 0xDC230000u
#define HIDDEN_ECX 0x00005842u
#define HIDDEN_EDX 0x03C0010Cu

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *instruction = (const unsigned char *)registers[REG_RIP];
    if (info->si_code != SI_KERNEL || instruction[0] != 0x0F || instruction[1] != 0xA2) {
        signal(number, SIG_DFL); /* a real fault, which now repeats and ends the process */
        return;
    }
    unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7 && subleaf == 0) b &= ~HIDDEN_EBX, c &= ~HIDDEN_ECX, d &= ~HIDDEN_EDX;
    if (leaf == 7 && subleaf == 1) a = d = 0; /* AVX-VNNI, bfloat16 and AVX10 */
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void start(void) {
    struct sigaction action = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, 0);
    allow_cpuid(0);
}
