"""The paper's subroutines, as it wrote them. Its sampler is `methods/pooled/paper_sampler.py`."""
