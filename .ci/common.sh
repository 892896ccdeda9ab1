# What .ci/run and .ci/full share.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${XDG_CACHE_HOME:-$HOME/.cache}/saffron
mkdir -p "$cache"
shared=$(realpath -m ../shared)
# The packages whose code depends on the tier.
kernels=(./asm ./layout ./conv)

step() { printf '\n== %s (%d s)\n' "$*" "$SECONDS"; }

install_packages() {
	if ! dpkg -s "$@" >/dev/null 2>&1 || [[ -z $(apt-get indextargets) ]]; then
		apt-get update -qq
		DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "$@" >/dev/null
	fi
}

install_python() {
	[[ -x $cache/python/bin/pip ]] || python3 -m venv "$cache/python"
	PATH=$cache/python/bin:$PATH
	pip install --quiet --disable-pip-version-check "$@"
}

# Runs the kernel tests on one x86 tier: natively if the CPU has it, and otherwise under an emulator.
test_tier() {
	local tier=$1 emulator=()
	shift
	if ! go run ./cmd/saffron bench --isa "$tier" --time 0s ic1ih1oc1kh1 >/dev/null 2>&1; then
		case $tier in
		avx2) emulator=(-exec "qemu-x86_64 -cpu max") ;;
		avx512)
			if [[ ! -d $shared && ${CI:-} != true ]]; then
				step "tier $tier: skipped, since its emulator is in $shared"
				return
			fi
			# This emulator sees only the package's testdata.
			emulator=(-exec "$shared/tools/run-avx512")
			mkdir -p conv/testdata/shared
			cp -R --no-preserve=mode "$shared/data/layers" conv/testdata/shared/
			;;
		esac
	fi
	step "tier $tier: ${emulator[1]:-native}"
	CGO_ENABLED=0 SAFFRON_ISA=$tier SAFFRON_CI=${CI:-} RUN_AVX512_TIMEOUT=1800 \
		go test "${emulator[@]}" -count=1 -timeout 0 "${kernels[@]}" "$@"
}
