"""The store: programs and models, verified and built once, each in a folder named for its inputs."""
