// Runs int8 convolutions on oneDNN for bench/peers, in the form that oneDNN likes best: u8 input, no zero
// points, memory formats of its own choice, and reorders outside the clock.
//
// Each request is a line on stdin, and each answer starts with a line on stdout:
//
//   layer G N IC IH IW OC OH OW KH KW SH SW DH DW TOP LEFT BOTTOM RIGHT
//       followed by the NCHW input, OIHW weights, and a float32 scale and bias for each output channel.
//       Answers with the implementation's name, followed by the NCHW output.
//   time N
//       Answers with the nanoseconds that N runs of the latest layer took.
#include <chrono>
#include <iostream>
#include <string>
#include <unordered_map>

#include <oneapi/dnnl/dnnl.hpp>

namespace {

using dnnl::memory;
using tag = memory::format_tag;
using type = memory::data_type;

class Peer {
 public:
  void Load() {
    memory::dim g, n, ic, ih, iw, oc, oh, ow, kh, kw, sh, sw, dh, dw, top, left, bottom, right;
    std::cin >> g >> n >> ic >> ih >> iw >> oc >> oh >> ow >> kh >> kw >> sh >> sw >> dh >> dw >> top >> left >>
        bottom >> right;
    std::cin.ignore();
    const bool grouped = g > 1;
    memory input = Read({{n, ic, ih, iw}, type::u8, tag::nchw});
    memory weights = Read(grouped ? memory::desc({g, oc / g, ic / g, kh, kw}, type::s8, tag::goihw)
                                  : memory::desc({oc, ic, kh, kw}, type::s8, tag::oihw));
    memory scales = Read({{oc}, type::f32, tag::a});
    memory bias = Read({{oc}, type::f32, tag::a});
    memory output({{n, oc, oh, ow}, type::s8, tag::nchw}, engine_);

    dnnl::primitive_attr attributes;
    attributes.set_scales_mask(DNNL_ARG_WEIGHTS, grouped ? 3 : 1);
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    const dnnl::convolution_forward::primitive_desc chosen(
        engine_, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_auto, AnyFormat(input),
        AnyFormat(weights), bias.get_desc(), AnyFormat(output), {sh, sw}, {dh, dw}, {top, left}, {bottom, right},
        attributes);
    convolution_ = dnnl::convolution_forward(chosen);
    arguments_ = {
        {DNNL_ARG_SRC, Reordered(input, chosen.src_desc())},
        {DNNL_ARG_WEIGHTS, Reordered(weights, chosen.weights_desc())},
        {DNNL_ARG_BIAS, bias},
        {DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, scales},
        {DNNL_ARG_SCRATCHPAD, memory(chosen.scratchpad_desc(), engine_)},
        {DNNL_ARG_DST, memory(chosen.dst_desc(), engine_)},
    };
    Run(1);
    output = Reordered(arguments_[DNNL_ARG_DST], output.get_desc());
    std::cout << chosen.impl_info_str() << '\n';
    std::cout.write(static_cast<char*>(output.get_data_handle()), output.get_desc().get_size());
  }

  void Time() {
    int runs;
    std::cin >> runs;
    const auto start = std::chrono::steady_clock::now();
    Run(runs);
    std::cout << std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count() << '\n';
  }

 private:
  static memory::desc AnyFormat(const memory& m) {
    return {m.get_desc().get_dims(), m.get_desc().get_data_type(), tag::any};
  }

  memory Read(const memory::desc& description) {
    memory m(description, engine_);
    std::cin.read(static_cast<char*>(m.get_data_handle()), description.get_size());
    return m;
  }

  memory Reordered(memory from, const memory::desc& description) {
    memory to(description, engine_);
    dnnl::reorder(from, to).execute(stream_, from, to);
    stream_.wait();
    return to;
  }

  void Run(int runs) {
    for (int i = 0; i < runs; i++) convolution_.execute(stream_, arguments_);
    stream_.wait();
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  dnnl::convolution_forward convolution_;
  std::unordered_map<int, memory> arguments_;
};

}  // namespace

int main() {
  Peer peer;
  for (std::string request; std::cin >> request; std::cout.flush()) {
    request == "layer" ? peer.Load() : peer.Time();
  }
}
