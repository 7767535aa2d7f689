"""Small GGUF files, written by llama.cpp's own library."""

import gguf
import numpy


def write_gguf(path, architecture="llama", context=131072, vocabulary=2000, layers=2, **options):
    writer = gguf.GGUFWriter(path, architecture, **options)
    writer.add_context_length(context)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_block_count(layers)
    writer.add_embedding_length(64)
    writer.add_head_count(4)
    writer.add_head_count_kv(2)
    writer.add_token_list([f"token{n}" for n in range(vocabulary)])
    writer.add_token_scores([0.0] * vocabulary)
    writer.add_tensor("token_embd.weight", numpy.ones((vocabulary, 64), numpy.float16))
    writer.add_tensor("output_norm.weight", numpy.ones(64, numpy.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
