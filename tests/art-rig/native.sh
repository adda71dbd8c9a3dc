# shellcheck shell=bash
# Steps of scripts/art-rig that compile what Debian's libart comes without: the compiler, the
# launchers, and the native half of the class library. Nothing is optimised, to save build time.

DEBIAN_LIBS=/usr/lib/x86_64-linux-gnu/android
C_FLAGS=(-w -O0 -fPIC -I/usr/include/android{,/nativehelper})
# Debian's libart does not list what it needs. libsigchain replaces functions of libc, so it is first.
ART_LIBS=("-Wl,--no-as-needed" -l{sigchain,art,backtrace,base,dexfile_support,log,lz4,nativebridge,nativeloader,z,ziparchive})

# The source files that a folder's Android.bp names, other than tests and the ARM back ends.
sources_of() {
    local file
    grep -oE '"[^"]+[.]c(c|pp)?"' "$1/Android.bp" | tr -d '"' | sort -u | while read -r file; do
        case $file in
            *_test* | *[/_]arm* | *nodes_shared* | *simplifier_shared*) ;;
            *) [[ ! -e $1/$file ]] || echo "$1/$file" ;;
        esac
    done
}

# compile COMMAND…: compiles each file named on standard input to FILE.o, unless that exists.
compile() {
    local file
    while read -r file; do [[ -e $file.o ]] || echo "$file"; done |
        xargs -r -P "${JOBS:-$(nproc)}" -I{} "$@" -c {} -o {}.o
}

# link OUTPUT ARGUMENT…
link() {
    local kind=()
    [[ $1 != *.so ]] || kind=(-shared "-Wl,-soname=${1##*/}")
    clang++ -fuse-ld=lld -Wl,--build-id=sha1 "${kind[@]}" -Llib -L"$DEBIAN_LIBS" -Wl,-rpath="$DEBIAN_LIBS" -o "$@"
}

# ART's headers take longer to compile than its files, so many files share a translation unit.
# Prints a file's unit. Files in different units may use the same static name.
unit_of() {
    case $1 in
        */code_generator_x86.cc | */code_generator_vector_x86.cc | */intrinsics_x86.cc) ;;
        *dexlayout/*_main.cc | */dexdiag.cc) ;;
        art/compiler/*jni/*) echo compiler-jni ;;
        */utils/x86/* | *simplifier_x86.cc | *fixups_x86.cc) echo compiler-x86 ;;
        */code_generator*x86_64* | *linear_scan*) echo compiler-generator ;;
        art/compiler/*x86*) echo compiler-x86_64 ;;
        */optimizing/[a-i]*) echo compiler-early ;;
        */optimizing/*) echo compiler-late ;;
        art/compiler/* | art/libelffile/stream/* | */left_out.cc | work/compiler.enums) echo compiler-rest ;;
        */dex2oat.cc) echo dex2oat-main ;;
        */dex2oat_options.cc) echo dex2oat-options ;;
        */image_writer.cc | */oat_writer.cc) echo dex2oat-writers ;;
        art/dex2oat/* | work/dex2oat.enums) echo dex2oat-rest ;;
        art/dexlayout/*) echo dex2oat-layout ;;
        art/dalvikvm/*) echo dalvikvm ;;
        art/openjdkjvm/*) echo openjdkjvm ;;
    esac
}

write_units() {
    local file unit enums=(python3 art/tools/generate_operator_out.py)
    "${enums[@]}" art/compiler art/compiler/{driver/compiler_options,linker/linker_patch}.h \
        art/compiler/optimizing/{locations,optimizing_compiler_stats}.h >work/compiler.enums
    "${enums[@]}" art/dex2oat art/dex2oat/{dex/dex_to_dex_compiler,driver/compiler_driver,linker/image_writer}.h \
        >work/dex2oat.enums
    mkdir -p work/units
    rm -f work/units/*.cc
    {
        for file in compiler libelffile dex2oat dexlayout; do sources_of "art/$file"; done
        printf '%s\n' "$PARTS/left_out.cc" work/*.enums art/dalvikvm/dalvikvm.cc art/openjdkjvm/OpenjdkJvm.cc
    } | while read -r file; do
        unit=$(unit_of "$file")
        # Each assembler's file defines the macro __ anew.
        [[ -z $unit ]] || printf '#include "%s"\n#undef __\n' "$file" >>"work/units/$unit.cc"
    done
}

compile_art() {
    # Under the name that it has on a device.
    cp "$DEBIAN_LIBS/libart.so.0" lib/libart.so
    ln -sf libart.so lib/libart.so.0

    # Structures change with these macros, so they must be those that libart was built with.
    local macros
    mapfile -t macros < <(awk '/^CPPFLAGS/, /^$/' art/debian/libart.mk | tr -s ' \t' '\n' |
        grep '^-D' | grep -v -e CODEGEN -e BUILDING)
    write_units
    printf '%s\n' work/units/*.cc | compile clang++ -std=gnu++17 "${C_FLAGS[@]}" "${macros[@]}" \
        -DNDEBUG -DART_ENABLE_CODEGEN_x86{,_64} -fno-{exceptions,rtti,strict-aliasing} \
        -Wno-invalid-partial-specialization \
        --include={cassert,cmath,cstring,functional,limits,math.h,memory,optional,string} \
        -I. -Iart -Iart/{cmdline,libartbase{,/arch},libdexfile,libelffile,libprofile,runtime,sigchainlib} \
        -Iart/lib{artpalette,nativebridge,nativeloader}/include \
        -Iart/{compiler,disassembler,dex2oat{,/include},dexlayout}
    link lib/libart-compiler.so work/units/compiler-*.o "${ART_LIBS[@]}" -llzma
    link lib/libopenjdkjvm.so work/units/openjdkjvm.cc.o "${ART_LIBS[@]}"
    link libexec/dex2oat work/units/dex2oat-*.o "${ART_LIBS[@]}" -lart-compiler -lcrypto
    link libexec/dalvikvm work/units/dalvikvm.cc.o "${ART_LIBS[@]}" -lnativehelper
}

# Debian installs neither fdlibm nor ICU's private headers.
write_missing_headers() {
    local name
    mkdir -p work/include/external/fdlibm
    {
        echo '#include <math.h>'
        grep -ohE 'ieee_[a-z0-9]+' libcore/ojluni/src/main/native/StrictMath.c | sort -u |
            sed 's/^ieee_\(.*\)/#define & \1/'
    } >work/include/external/fdlibm/fdlibm.h
    {
        echo '#include <unicode/udata.h>'
        for name in curr lang region zone; do echo "#define U_ICUDATA_${name^^} U_ICUDATA_NAME \"-$name\""; done
    } >work/include/ureslocs.h
    cp "$PARTS/ustrenum.h" work/include
}

compile_class_library_natives() {
    local core jdk
    mapfile -t core < <(sources_of libcore/luni/src/main/native && ls libcore/dalvik/src/main/native/*.cpp)
    mapfile -t jdk < <(sources_of libcore/ojluni/src/main/native)
    write_missing_headers
    # StrictMath.c looks for fdlibm two folders above an include path.
    local flags=("${C_FLAGS[@]}" -D{_GNU_SOURCE,_LARGEFILE64_SOURCE,LINUX,U_USING_ICU_NAMESPACE=0}
        -Iwork/include{,/external/fdlibm} -Ilibcore/luni/src/main/native)
    local monitor=libcore/luni/src/main/native/AsynchronousCloseMonitor.cpp
    printf '%s\n' "${core[@]}" "${jdk[@]}" | grep '[.]c$' | compile clang -std=gnu11 "${flags[@]}"
    printf '%s\n' "${core[@]}" "${jdk[@]}" "$monitor" | sort -u | grep '[.]cpp$' |
        compile clang++ -std=gnu++17 "${flags[@]}" -DFALSE=0 -DTRUE=1 --include={cstring,memory}

    local libs=("-Wl,-Bsymbolic" -l{nativehelper,base,log,crypto,z,icuuc,icui18n,expat,ziparchive})
    link lib/libjavacore.so "${core[@]/%/.o}" "${libs[@]}"
    link lib/libopenjdk.so "${jdk[@]/%/.o}" "$monitor.o" "${libs[@]}" -lopenjdkjvm
    # ART 11 loads a library of this name, whose contents Android 10 has in libjavacore.
    clang -shared -fPIC -o lib/libicu_jni.so -x c - <<<'enum { JNI_1_6 = 0x10006 }; int JNI_OnLoad() { return JNI_1_6; }'
}
