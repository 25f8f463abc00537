"""Which DLLs a user's PC already has, and where the others usually come from. Names are in lower case."""

import re

WINDOWS = "Windows"
DRIVER = "the graphics driver"
HIP_RUNTIMES = ("amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll")

# Those in every desktop Windows 10 and 11. This PC's System32 is no guide: installers add to it.
_WINDOWS_DLLS = frozenset(
    """
    activeds advapi32 advpack apphelp authz avicap32 avifil32 avrt bcrypt bcryptprimitives bluetoothapis cabinet
    cfgmgr32 clusapi combase comctl32 comdlg32 coremessaging credui crypt32 cryptbase cryptnet cryptsp cryptui d2d1
    d3d9 d3d10 d3d10_1 d3d11 d3d12 d3dcompiler_47 dbgcore dbgeng dbghelp dciman32 dcomp ddraw devobj dhcpcsvc
    dhcpcsvc6 dinput dinput8 dnsapi dpapi dsound dwmapi dwrite dxcore dxgi dxva2 esent evr faultrep fltlib fontsub
    fwpuclnt gdi32 gdiplus glu32 hid httpapi icu icuin icuuc imagehlp imm32 iphlpapi kernel32 kernelbase ksuser ktmw32
    lz32 magnification mapi32 mf mfcore mfplat mfplay mfreadwrite mlang mmdevapi mpr msacm32 mscms mscoree msctf msdmo
    msftedit msi msimg32 msvcp_win msvcrt msvfw32 mswsock ncrypt netapi32 netutils newdev ninput normaliz ntdll ntdsapi
    odbc32 odbccp32 ole32 oleacc oleaut32 oledlg opengl32 pdh powrprof prntvpt profapi propsys psapi quartz qwave
    rasapi32 riched20 rpcrt4 rstrtmgr samcli schannel sechost secur32 sensapi setupapi sfc shcore shell32 shfolder
    shlwapi slc snmpapi srvcli sspicli t2embed tapi32 tbs tdh ucrtbase uiautomationcore urlmon user32 userenv usp10
    uxtheme version virtdisk webauthn webservices websocket wer wevtapi win32u windowscodecs winhttp wininet winmm
    winscard winsta wintrust winusb wkscli wlanapi wldap32 ws2_32 wsock32 wtsapi32 xaudio2_8 xaudio2_9 xinput1_4
    xinput9_1_0 xmllite
    """.split()  # noqa: SIM905
)
_ALSO_WINDOWS = r"(api|ext)-ms-.*|winspool\.drv|bthprops\.cpl|hhctrl\.ocx"
_HIP_RUNTIME = r"amdhip64(_\d+)?\.dll"
_OTHER_DRIVER_DLLS = r"(opencl|vulkan-1|amfrt(32|64)|atiadlx[xy]|nvcuda|nvcuvid|nvml|nvapi(64)?|nvencodeapi(64)?)\.dll"

_ADVICE = {
    r"(vcruntime|msvc[pr]|vcomp|concrt)\d+(_\w+)?d(_\w+)?\.dll|ucrtbased\.dll": (
        "it's a debug library of Visual C++, which may not be shipped: build for release"
    ),
    r"(vcruntime|msvc[pr]|vcomp|concrt|vccorlib|mfc)\d+\w*\.dll": (
        "it's part of the Visual C++ runtime, not of Windows: name Visual Studio's Redist folder with --from, "
        "or --skip it if your users install the redistributable"
    ),
    r"lib(stdc\+\+|c\+\+|gcc_s_|unwind|winpthread|gomp|ssp|atomic).*": (
        "it's part of MinGW: put the compiler that built this on PATH, or link with -static"
    ),
    r"(lib)?(amdhip|amd_comgr|hip|roc|miopen).*": (
        "it's part of ROCm: set HIP_PATH, or name the HIP SDK, or the site-packages with ROCm's wheels, with --from"
    ),
}


def provider(name: str) -> str | None:
    if (name.endswith(".dll") and name.removesuffix(".dll") in _WINDOWS_DLLS) or re.fullmatch(_ALSO_WINDOWS, name):
        return WINDOWS
    return DRIVER if is_hip_runtime(name) or re.fullmatch(_OTHER_DRIVER_DLLS, name) else None


def is_hip_runtime(name: str) -> bool:
    return re.fullmatch(_HIP_RUNTIME, name) is not None


def advice(name: str) -> str:
    otherwise = "name its folder with --from, or --skip it if your users' PCs have it"
    return next((text for pattern, text in _ADVICE.items() if re.fullmatch(pattern, name)), otherwise)
