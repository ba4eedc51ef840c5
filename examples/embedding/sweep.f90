! Evaluates the model of export_model.py along its first column, with no Python.
!
!     include=$(python -P -c "import armfast; print(armfast.get_include())")
!     cc -std=c99 -O2 -c "$include/armfast.c" -o evaluator.o
!     gfortran -O2 "$include/armfast.f90" sweep.f90 evaluator.o -o sweep
!     ./sweep model.armfast
program sweep
    use, intrinsic :: iso_c_binding
    use armfast
    implicit none
    integer(c_size_t), parameter :: points = 4, alloy = 2  ! columns count from 0
    character(len=4096) :: path
    type(c_ptr) :: model
    real(c_double) :: x(3, points), wear(points), slopes(3)
    integer :: i

    call get_command_argument(1, path)
    model = armfast_open_file(trim(path))
    if (.not. c_associated(model)) error stop "The model is missing, damaged or of a newer format."
    if (armfast_column_count(model) /= 3) error stop "The model must have three columns."

    x(1, :) = [0.5d0, 1.5d0, 2.5d0, 3.5d0]
    x(2, :) = 1.2d0
    x(3, :) = armfast_level_code(model, alloy, "steel"//c_null_char)
    call armfast_eval_batch(model, x, points, wear)

    print '(3a25, a10)', "speed", "wear", "slope", "in_range"
    do i = 1, points
        call armfast_gradient(model, x(:, i), slopes)
        print '(3es25.16, i10)', x(1, i), wear(i), slopes(1), armfast_in_range(model, x(:, i))
    end do
    call armfast_close(model)
end program
