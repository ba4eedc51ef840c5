! armfast.h for Fortran 2008. Compile armfast.c with a C compiler, and link it.
!
! A model is a type(c_ptr). As in C, columns and level codes count from 0. The points of a batch are the columns of
! x(columns, rows).
module armfast
    use, intrinsic :: iso_c_binding, only: c_char, c_double, c_int, c_null_ptr, c_ptr, c_size_t
    implicit none
    private
    public :: armfast_open, armfast_open_file, armfast_close
    public :: armfast_eval, armfast_eval_batch, armfast_gradient, armfast_in_range
    public :: armfast_column_count, armfast_column_name, armfast_level_count, armfast_level_name, armfast_level_code

    interface
        ! Copies and checks the bytes. The result is not c_associated if they are damaged or of a newer format.
        type(c_ptr) function armfast_open(bytes, size) bind(c)
            import
            character(kind=c_char), intent(in) :: bytes(*)
            integer(c_size_t), value :: size
        end function

        subroutine armfast_close(model) bind(c)
            import
            type(c_ptr), value :: model
        end subroutine

        pure real(c_double) function armfast_eval(model, x) bind(c)
            import
            type(c_ptr), value :: model
            real(c_double), intent(in) :: x(*)
        end function

        pure subroutine armfast_eval_batch(model, x, rows, out) bind(c)
            import
            type(c_ptr), value :: model
            real(c_double), intent(in) :: x(*)
            integer(c_size_t), value :: rows
            real(c_double), intent(out) :: out(*)
        end subroutine

        pure subroutine armfast_gradient(model, x, out) bind(c)
            import
            type(c_ptr), value :: model
            real(c_double), intent(in) :: x(*)
            real(c_double), intent(out) :: out(*)
        end subroutine

        pure integer(c_int) function armfast_in_range(model, x) bind(c)
            import
            type(c_ptr), value :: model
            real(c_double), intent(in) :: x(*)
        end function

        pure integer(c_size_t) function armfast_column_count(model) bind(c)
            import
            type(c_ptr), value :: model
        end function

        ! Names are C strings.
        type(c_ptr) function armfast_column_name(model, column) bind(c)
            import
            type(c_ptr), value :: model
            integer(c_size_t), value :: column
        end function

        pure integer(c_size_t) function armfast_level_count(model, column) bind(c)
            import
            type(c_ptr), value :: model
            integer(c_size_t), value :: column
        end function

        type(c_ptr) function armfast_level_name(model, column, code) bind(c)
            import
            type(c_ptr), value :: model
            integer(c_size_t), value :: column, code
        end function

        ! `level` ends with c_null_char.
        pure integer(c_int) function armfast_level_code(model, column, level) bind(c)
            import
            type(c_ptr), value :: model
            integer(c_size_t), value :: column
            character(kind=c_char), intent(in) :: level(*)
        end function
    end interface

contains

    ! Reads a file that `export` wrote. The result is not c_associated if the file cannot be read or opened.
    type(c_ptr) function armfast_open_file(path) result(model)
        character(len=*), intent(in) :: path
        character(kind=c_char), allocatable :: bytes(:)
        integer(c_size_t) :: size
        integer :: unit, status

        model = c_null_ptr
        open (newunit=unit, file=path, access="stream", action="read", status="old", iostat=status)
        if (status /= 0) return
        inquire (unit=unit, size=size)
        allocate (bytes(size), stat=status)
        if (status == 0) read (unit, iostat=status) bytes
        close (unit)
        if (status == 0 .and. size > 0) model = armfast_open(bytes, size)
    end function
end module
