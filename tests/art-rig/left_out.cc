// What ART's compiler links to, but Debian has no library or no working source for.
#include <lzma.h>

#include <cstdlib>

#include "android-base/logging.h"
#include "elf/xz_utils.h"

namespace art {

// ART packs debug information with the LZMA SDK. liblzma reads and writes the same format.
static void AppendCoded(lzma_stream *coder, ArrayRef<const uint8_t> input, std::vector<uint8_t> *output) {
    coder->next_in = input.data();
    coder->avail_in = input.size();
    for (lzma_ret state = LZMA_OK; state != LZMA_STREAM_END;) {
        uint8_t piece[4096];
        coder->next_out = piece;
        coder->avail_out = sizeof piece;
        state = lzma_code(coder, LZMA_FINISH);
        CHECK(state == LZMA_OK || state == LZMA_STREAM_END) << "liblzma failed";
        output->insert(output->end(), piece, coder->next_out);
    }
    lzma_end(coder);
}

void XzCompress(ArrayRef<const uint8_t> plain, std::vector<uint8_t> *packed, int level) {
    lzma_stream coder = LZMA_STREAM_INIT;
    CHECK(lzma_easy_encoder(&coder, level, LZMA_CHECK_CRC32) == LZMA_OK);
    AppendCoded(&coder, plain, packed);
}

void XzDecompress(ArrayRef<const uint8_t> packed, std::vector<uint8_t> *plain) {
    lzma_stream coder = LZMA_STREAM_INIT;
    CHECK(lzma_stream_decoder(&coder, UINT64_MAX, 0) == LZMA_OK);
    plain->clear();
    AppendCoded(&coder, packed, plain);
}

}

// The x86-64 back end shares passes with the 32-bit one, which refer to these members of its code
// generator. Compiling for x86-64 reaches none of them.
extern "C" {
void NoX86Generator() { std::abort(); }
#define UNREACHED __attribute__((alias("NoX86Generator")))
void _ZN3art3x8616CodeGeneratorX86C1EPNS_6HGraphERKNS_15CompilerOptionsEPNS_23OptimizingCompilerStatsE() UNREACHED;
void _ZNK3art3x8616CodeGeneratorX8625GetInstructionSetFeaturesEv() UNREACHED;
void _ZN3art3x8628IntrinsicLocationsBuilderX86C1EPNS0_16CodeGeneratorX86E() UNREACHED;
void _ZN3art3x8628IntrinsicLocationsBuilderX8611TryDispatchEPNS_7HInvokeE() UNREACHED;
}
