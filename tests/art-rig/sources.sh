# shellcheck shell=bash
# Steps of scripts/art-rig that fetch Debian's sources of ART and of its class library, and make the
# two fit each other. Debian has ART 11, but no class library after Android 10's.

# Uses package lists of its own, so that the machine's apt needs no deb-src line.
download_sources() {
    local mirror
    mirror=$(apt-get indextargets --no-release-info --format "\$(REPO_URI)" 'Release: bookworm' | grep -m1 '/debian/$' || true)
    [[ -n $mirror ]] || fail "apt has no source for Debian 12"
    mkdir -p download/lists/partial
    cd download || return
    echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bookworm main" >sources.list
    local apt=(apt-get -qq -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)"
        -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD")
    "${apt[@]}" update
    # The compiler must be of the very version of the installed libart.
    "${apt[@]}" source --download-only android-platform-libcore=10.0.0+r36-1 \
        "android-platform-art=$(dpkg-query --show --showformat "\${source:Version}" android-libart)"
}

# replace FILE OLD NEW: plain text, which must be there.
replace() {
    local text
    text=$(<"$1")
    [[ $text == *"$2"* ]] || fail "$1 lacks: $2"
    printf '%s\n' "${text//"$2"/"$3"}" >"$1"
}

# extend CLASS MEMBER…: adds members to a class of the library, such as java/lang/Thread.
extend() {
    local file
    file=$(find libcore/{dalvik,libart,ojluni}/src/main/java -path "*/java/$1.java")
    replace "$file" $'\n}' $'\n'"${*:2}"$'\n}'
}

# ART checks the fields of some classes as it starts, and binds natives and intrinsics by name.
add_what_art_expects() {
    extend dalvik/system/ClassExt 'private Class<?> obsoleteClass;' \
        'private Object '{jmethodIDs,instanceJfieldIDs,staticJfieldIDs}';'
    extend java/lang/DexCache 'private ClassLoader classLoader;'
    extend java/lang/Thread '@FastNative private native int getNativeTid();'
    extend dalvik/system/BaseDexClassLoader 'private native String[] computeClassLoaderContextsNative();'
    extend dalvik/system/VMRuntime \
        'static native void '{bootCompleted,resetJitCounters}'();' \
        'static native boolean isValidClassLoaderContext(String context);' \
        'native void setDisabledCompatChangesNative(long[] changes);' \
        '@dalvik.annotation.optimization.CriticalNative static native void doNotInitializeInAot();'
    local hooks=libcore/dalvik/src/main/java/dalvik/system/ZygoteHooks.java
    replace "$hooks" 'void nativePostForkSystemServer()' 'void nativePostForkSystemServer(int runtimeFlags)'
    replace "$hooks" 'nativePostForkSystemServer()' 'nativePostForkSystemServer(0)'
    {
        echo 'package libcore.util; public final class FP16 {'
        printf 'public static %s { throw new UnsupportedOperationException(); }\n' \
            'short '{ceil,floor,rint}'(short x)' 'short toHalf(float x)' 'float toFloat(short x)' \
            'boolean '{less,greater}{,Equals}'(short x, short y)'
        echo '}'
    } >work/FP16.java
}

# Android's ICU is a fork under another package name, which maps its data from a file.
use_debians_icu() {
    grep -rlF --include='*.java' android.icu libcore/{dalvik,libart,luni,ojluni}/src/main |
        xargs sed -i -e 's/android[.]icu/com.ibm.icu/g' -e 's/_ICU58_Android//g'
    sed -i '/sIcuRegistration.reset(new /c jniRegisterNativeMethods(env, "libcore/icu/ICU", gMethods, NELEM(gMethods));' \
        libcore/luni/src/main/native/libcore_icu_ICU.cpp
}

adapt_sources() {
    local package stream
    for package in art libcore; do
        rm -rf "$package"
        dpkg-source --no-copy --extract download/android-platform-"$package"_*.dsc "$package"
    done
    # Android builds with libc++, which lets these two declarations pass.
    sed -i '/^static ArenaVector.* RemoveInterval/s/ArenaVector/ScopedArenaVector/' \
        art/compiler/optimizing/register_allocator_linear_scan.cc
    sed -i '/difference_type operator-(/s/) {/) const {/' art/dexlayout/dex_ir.h
    add_what_art_expects
    use_debians_icu
    # Duplicating a descriptor needs a native library that is not loaded yet.
    for stream in 0 1 2; do
        replace libcore/ojluni/src/main/java/java/io/FileDescriptor.java "dupFd($stream)" "new FileDescriptor($stream)"
    done
}

# What Android's build lists, without a file in Java 9 and the stubs of classes that are there in full.
class_library_sources() {
    echo work/FP16.java
    sed -n 's|^ *"\([^"*]*[.]java\)",.*|libcore/\1|p' libcore/*_java_files.bp | sort -u |
        grep -vE -e 'package-info|Java9LanguageFeatures' \
            -e '/lambda/.*/(CallSite|LambdaConversionException|Method[A-Za-z]*)[.]java'
}
