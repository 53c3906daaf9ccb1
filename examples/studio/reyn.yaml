# With no `model`, chat runs a small embedded model. For a stronger one:
#   model: openai/gpt-6-luna              # key in OPENAI_API_KEY, or in .env
# or, for Ollama, llama.cpp, vLLM and the like:
#   model: llama3.2
#   api_base: http://127.0.0.1:11434/v1
